/* They are an error once all the others match. */
chan c = [1] of { byte, byte };
chan wide = [1] of { byte, byte, byte };
init { c!1,2; if :: c?1,2,3 :: c?1,2 fi }
