/* A poll uses both ends. */
chan c = [2] of { bit };
active proctype owner() { xs c; c!1 }
active proctype other() { c?[1] }
