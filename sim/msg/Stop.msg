# An item to pick, and where its shelf is, in metres.
string item
float64 x
float64 y
