{
  global: relite_plugin; relite_emulator;
  local: *;
};
