chan box = [2] of { bit };
active proctype owner() { xs box; box!0 }
active proctype other() { box!1 }
