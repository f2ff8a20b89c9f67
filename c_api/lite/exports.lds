{
  global: LITE_*; default_*;
  local: *;
};
