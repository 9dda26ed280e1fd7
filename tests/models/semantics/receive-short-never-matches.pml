/* A receive with too few fields is no error while no message matches it. */
mtype = { Stop, Job };
chan line = [0] of { mtype, byte };
chan box = [1] of { mtype, byte };
active proctype boss() { line!Job,1; box!Job,2 }
active proctype hand() {
  if :: line?Stop :: line?Job,_ fi;
  if :: box?Stop :: box??Stop :: box?Job,_ fi
}
