# A job that nobody waits for.
string name
Stop[] stops
