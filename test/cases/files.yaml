# Trees as people really write them.

- id: a key that nothing writes
  tree: <Sleep msec="{pause}"/>
  check: warns
  says: nothing writes it
