byte count;
init { cuont++ }
