/* The channel belongs to a process, and the send is inside a `d_step`. */
proctype other(chan out) { d_step { skip; out!1 } }
init { chan own = [1] of { bit }; xs own; run other(own) }
