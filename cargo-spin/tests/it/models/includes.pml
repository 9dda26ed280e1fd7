#include "five.h"
#include "counter.pml"
