/* Too many fields are no error either, while an earlier one does not match. */
chan c = [1] of { byte, byte };
chan wide = [1] of { byte, byte, byte };
init { c!1,2; if :: c?7,2,3 :: c?[7,2,3] :: c?1,2 fi }
