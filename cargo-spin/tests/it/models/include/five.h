#define TOP 5
