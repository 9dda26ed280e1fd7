/* There is no channel to reserve. */
active proctype owner() { chan out; xs out; skip }
