/* It is an error once one does. */
chan c = [1] of { byte, byte };
init { c!1,2; if :: c?1 :: c?1,_ fi }
