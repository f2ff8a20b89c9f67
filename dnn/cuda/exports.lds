{
  global: relite_plugin;
  local: *;
};
