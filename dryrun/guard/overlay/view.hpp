// The filesystem as a dry run sees it: the real files, overlaid with a scratch folder.
//
//   SCRATCH/files/PATH    what the run has written at PATH
//   SCRATCH/hidden/HASH   a link whose text is a path that the run has deleted or renamed
//   SCRATCH/allowed/N     a link whose text is a folder where writes go through
//   SCRATCH/renamed/N     a link whose text is OLD//NEW, for the Nth folder that the run has renamed
//   SCRATCH/linked/ID     a link whose text is the real file of which the file with this inode is a copy
//
// All state is in those folders, so the processes of a run share it without a lock.
#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/named_enum.hpp"
#include "dryrun/guard/overlay/paths.hpp"

namespace tcwatch::guard {

// Tell each process of a run where the scratch folder is, and which libraries its children must preload.
inline constexpr const char* kScratchVariable = "TCWATCH_GUARD_SCRATCH";
inline constexpr const char* kPreloadVariable = "TCWATCH_GUARD_PRELOAD";

enum class Links { follow, keep };  // concerns the last name of a path

// What the run finds at a path.
struct Entry {
  std::string path;              // canonical, as the run knows it
  mode_t type = 0;               // 0 if nothing is there
  int error = 0;                 // why nothing could even be created there
  bool copied = false;           // the scratch folder has it
  bool original = false;         // a real file is there, and is not hidden
  bool writable = false;         // changes to it go through
  bool writable_inside = false;  // changes to what it holds go through
  bool diverted = false;         // the kernel would find something else by the path that was given

  bool is_folder() const { return type == S_IFDIR; }
  bool is_merged() const { return is_folder() && copied && original; }
};

TCWATCH_ENUM(Change, changed, deleted, created)

struct Diverted {
  Change change;
  std::string path;
  auto operator<=>(const Diverted&) const = default;
};

class View {
 public:
  // `scratch` and `allowed` are canonical. Returns 0 or an errno value.
  static int lay_out(const std::string& scratch, const std::vector<std::string>& allowed);

  explicit View(std::string scratch);

  // A path as `process` ("self", or an id) means it in an *at call. Empty if `folder` names no folder.
  std::string absolute(std::string_view process, int folder, std::string_view path) const;

  Entry find(std::string_view absolute_path, Links links) const;
  // find() stops at a descriptor's link in /proc. This goes on to the real file, if the link names one.
  Entry behind_descriptor(const Entry& entry) const;
  Entry child(const Entry& folder, std::string_view name) const;
  std::vector<Listed> list(const Entry& folder) const;

  // Where the entry really is. A merged folder stays the real one, and so keeps its identity.
  std::string location(const Entry& entry) const;
  std::string copy_of(std::string_view path) const;
  // Undoes copy_of; any other path stays as it is.
  std::string_view as_seen(std::string_view real_path) const;

  // Returns 0, or an errno value: EEXIST if the path was hidden already.
  int hide(const std::string& path) const;
  void record_rename(const std::string& old_folder, const std::string& new_folder) const;
  // After record_link, stat shows the copy of `path` with the real file's device and inode.
  void record_link(const std::string& path) const;
  void restore_identity(struct stat& status) const;
  // Of a real, canonical path.
  bool is_allowed(std::string_view path) const;
  bool holds_allowed_folder(std::string_view path) const;
  // Short enough for a socket's address.
  std::string socket_for(std::string_view path) const;
  const std::string& scratch() const { return scratch_; }

  // Changed files, then deleted ones, then created ones.
  std::vector<Diverted> diverted() const;

 private:
  Entry root() const;
  std::string after_renames(const std::string& real_path) const;
  std::string rename_record(int index) const { return scratch_ + "/renamed/" + std::to_string(index); }
  std::string link_record(const struct stat& status) const;
  std::string marker_of(std::string_view path) const;
  bool is_hidden(const std::string& path) const;
  void collect(const std::string& folder, std::vector<Diverted>& all) const;

  std::string scratch_;
  std::string files_;
  std::vector<std::string> allowed_;
};

}  // namespace tcwatch::guard
