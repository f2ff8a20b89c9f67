// Profiles and dumps of a run, in the formats that MegEngine's tools read.
#pragma once

#include "c_api/lite/files.h"

namespace relite::lite {

// What to keep of a run. At most one kind of dump is set.
struct Recording {
  std::string profile_path;
  std::shared_ptr<File> text_dump;
  std::string binary_dump_folder;
};

void RunRecorded(relite_context* context, const Recording& recording);

}  // namespace relite::lite
