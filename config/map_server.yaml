# Read before the user's parameters. Humble's map_server does not start without this one.
/**:
  ros__parameters:
    yaml_filename: ""
