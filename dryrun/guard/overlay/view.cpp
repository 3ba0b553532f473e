#include "dryrun/guard/overlay/view.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>
#include <unordered_set>

namespace tcwatch::guard {
namespace {

constexpr int kMostLinks = 40;  // as in the kernel

std::string hash_of(std::string_view path) {
  return std::to_string(std::hash<std::string_view>{}(path));
}

// Removes the first name from `rest` and returns it.
std::string take_name(std::string& rest) {
  rest.erase(0, rest.find_first_not_of('/'));
  std::string name = rest.substr(0, rest.find('/'));
  rest.erase(0, name.size());
  return name;
}

int error_of_entering(const Entry& entry) {
  if (entry.error != 0 || entry.is_folder()) return entry.error;
  return entry.type == 0 ? ENOENT : ENOTDIR;
}

// Only the kernel can follow /proc/self/fd/1 to a pipe or to a deleted file.
bool is_followed(const Entry& entry, bool is_last, Links links) {
  return entry.type == S_IFLNK && (!is_last || (links == Links::follow && !within(entry.path, "/proc")));
}

}  // namespace

int View::lay_out(const std::string& scratch, const std::vector<std::string>& allowed) {
  for (const char* part : {"files", "hidden", "allowed", "renamed", "linked", "sockets"}) {
    if (mkdir(child_of(scratch, part).c_str(), S_IRWXU) != 0) return errno;
  }
  for (std::size_t i = 0; i < allowed.size(); ++i) {
    if (symlink(allowed[i].c_str(), (scratch + "/allowed/" + std::to_string(i)).c_str()) != 0) return errno;
  }
  return 0;
}

View::View(std::string scratch)
    : scratch_(std::move(scratch)), files_(scratch_ + "/files"), allowed_{scratch_, "/proc"} {
  for (const Listed& link : list_folder(scratch_ + "/allowed")) {
    allowed_.push_back(link_text(scratch_ + "/allowed/" + link.name));
  }
}

std::string View::absolute(std::string_view process, int folder, std::string_view path) const {
  if (path.starts_with('/')) return std::string(path);
  const std::string base = link_text(descriptor_link(process, folder));
  return base.starts_with('/') ? child_of(after_renames(base), path) : "";
}

Entry View::find(std::string_view absolute_path, Links links) const {
  std::string rest(as_seen(absolute_path));
  bool diverted = rest.size() != absolute_path.size();
  std::vector<Entry> trail{root()};
  int followed = 0;
  while (!rest.empty()) {
    const std::string name = take_name(rest);
    if (name.empty() && trail.back().type == 0) break;  // as in mkdir("new/")
    if (const int error = error_of_entering(trail.back())) return {.error = error, .diverted = diverted};
    if (name == ".." && trail.size() > 1) trail.pop_back();
    if (name.empty() || name == "." || name == "..") continue;

    Entry entry = child(trail.back(), name);
    diverted |= entry.diverted;
    if (!is_followed(entry, rest.empty(), links)) {
      trail.push_back(std::move(entry));
      continue;
    }
    std::string text = link_text(location(entry));
    if (within(entry.path, "/proc") && text.starts_with('/')) text = after_renames(text);
    if (++followed > kMostLinks) return {.error = ELOOP, .diverted = diverted};
    if (text.starts_with('/')) trail.resize(1);
    diverted |= as_seen(text).size() != text.size();
    rest.insert(0, as_seen(text));
  }
  trail.back().diverted = diverted;
  return std::move(trail.back());
}

Entry View::behind_descriptor(const Entry& entry) const {
  const std::string real = entry.type == S_IFLNK ? link_text(entry.path) : "";
  const mode_t type = real.starts_with('/') && !within(real, scratch_) ? type_of(real) : 0;
  return type == 0 || type == S_IFCHR || type == S_IFBLK ? entry : find(after_renames(real), Links::follow);
}

Entry View::child(const Entry& folder, std::string_view name) const {
  Entry entry{.path = child_of(folder.path, name)};
  const bool hidden = folder.is_merged() && is_hidden(entry.path);
  if (folder.original && !hidden) {
    entry.type = type_of(entry.path);
    entry.original = entry.type != 0;
    if (!entry.original && errno != ENOENT) entry.error = errno;
  }
  if (const mode_t type = folder.copied ? type_of(copy_of(entry.path)) : 0) {
    entry.type = type;
    entry.copied = true;
  }
  // What was moved or linked out of an allowed folder is hidden or copied, and so protected from then on.
  entry.writable = folder.writable_inside && !hidden && !entry.copied;
  entry.writable_inside = folder.writable_inside && entry.original;
  // An allowed folder leads to the real one even after the run has removed it and made it again.
  if (entry.is_folder() && std::ranges::count(allowed_, entry.path) > 0) {
    entry.writable_inside = entry.original = true;
  }
  entry.diverted = hidden || (entry.copied && !entry.is_merged());
  return entry;
}

std::vector<Listed> View::list(const Entry& folder) const {
  if (!folder.is_merged()) return list_folder(location(folder));
  std::vector<Listed> all = list_folder(copy_of(folder.path));
  std::unordered_set<std::string> copies;
  for (const Listed& copy : all) copies.insert(copy.name);
  for (Listed& real : list_folder(folder.path)) {
    if (copies.contains(real.name) || is_hidden(child_of(folder.path, real.name))) continue;
    all.push_back(std::move(real));
  }
  return all;
}

std::string View::location(const Entry& entry) const {
  return entry.copied && !entry.is_merged() ? copy_of(entry.path) : entry.path;
}

std::string View::copy_of(std::string_view path) const {
  return std::string(files_).append(path);
}

std::string_view View::as_seen(std::string_view real_path) const {
  if (!within(real_path, files_)) return real_path;
  return real_path == files_ ? "/" : real_path.substr(files_.size());
}

int View::hide(const std::string& path) const {
  return error_of(symlink(path.c_str(), marker_of(path).c_str()));
}

void View::record_rename(const std::string& old_folder, const std::string& new_folder) const {
  const std::string text = old_folder + '/' + new_folder;
  for (int index = 0; error_of(symlink(text.c_str(), rename_record(index).c_str())) == EEXIST;) ++index;
}

// A real folder stays where it is when the run renames it, and so does a working folder or a descriptor in
// it.
std::string View::after_renames(const std::string& real_path) const {
  std::string record = link_text(rename_record(0));
  if (record.empty() || within(real_path, scratch_) || within(real_path, "/proc")) return real_path;
  if (find(real_path, Links::keep).original) return real_path;
  std::string path = real_path;
  for (int index = 1; !record.empty(); record = link_text(rename_record(index++))) {
    const std::size_t gap = record.find("//");
    if (within(path, record.substr(0, gap))) path.replace(0, gap, record, gap + 1);
  }
  return copy_of(path);
}

std::string View::link_record(const struct stat& status) const {
  return scratch_ + "/linked/" + std::to_string(status.st_dev) + '-' + std::to_string(status.st_ino);
}

void View::record_link(const std::string& path) const {
  struct stat copy{};
  if (lstat(copy_of(path).c_str(), &copy) != 0) return;
  unlink(link_record(copy).c_str());  // a deleted copy may have had this inode
  std::ignore = symlink(path.c_str(), link_record(copy).c_str());
}

void View::restore_identity(struct stat& status) const {
  struct stat real{};
  if (lstat(link_text(link_record(status)).c_str(), &real) != 0) return;
  status.st_dev = real.st_dev;
  status.st_ino = real.st_ino;
}

bool View::is_allowed(std::string_view path) const {
  return std::ranges::any_of(allowed_, [&](const std::string& folder) { return within(path, folder); });
}

bool View::holds_allowed_folder(std::string_view path) const {
  return std::ranges::any_of(allowed_, [&](const std::string& folder) { return within(folder, path); });
}

std::string View::socket_for(std::string_view path) const {
  return scratch_ + "/sockets/" + hash_of(path);
}

std::vector<Diverted> View::diverted() const {
  std::vector<Diverted> all;
  collect("/", all);
  for (const Listed& marker : list_folder(scratch_ + "/hidden")) {
    std::string path = link_text(scratch_ + "/hidden/" + marker.name);
    const bool gone_with_its_folder = type_of(copy_of(parent_of(path))) != S_IFDIR;
    if (type_of(copy_of(path)) == 0 && !gone_with_its_folder)
      all.push_back({Change::deleted, std::move(path)});
  }
  std::ranges::sort(all);
  return all;
}

Entry View::root() const {
  const bool open = std::ranges::count(allowed_, "/") > 0;
  return {.path = "/", .type = S_IFDIR, .copied = true, .original = true, .writable_inside = open};
}

std::string View::marker_of(std::string_view path) const {
  return scratch_ + "/hidden/" + hash_of(path);
}

bool View::is_hidden(const std::string& path) const {
  return link_text(marker_of(path)) == path;
}

void View::collect(const std::string& folder, std::vector<Diverted>& all) const {
  for (const Listed& copy : list_folder(copy_of(folder))) {
    const std::string path = child_of(folder, copy.name);
    const bool existed = type_of(path) != 0;
    if (type_of(copy_of(path)) != S_IFDIR) {
      all.push_back({existed ? Change::changed : Change::created, path});
    } else if (!existed && list_folder(copy_of(path)).empty()) {
      all.push_back({Change::created, path + '/'});
    } else {
      collect(path, all);
    }
  }
}

}  // namespace tcwatch::guard
