{
  global: relite_*;
  local: *;
};
