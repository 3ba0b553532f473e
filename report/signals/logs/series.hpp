// From the rows of a sampling tool to one signal for each device and field.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/import/rows/cells.hpp"
#include "report/import/rows/table.hpp"
#include "report/signals/quantities.hpp"

namespace tcwatch::counters {

using namespace rows;

enum class Unit : std::uint8_t { fraction, percent, watts };

struct Field {
  std::string_view headings;  // separated by `|`
  Quantity quantity;
  Unit unit;
  std::string_view source;
};

// How a log's samples relate to time.
enum class Clock : std::uint8_t {
  none,      // the rows are only counted
  instants,  // each row has its time, and counts the same
  periods,   // each row covers the time since the one before
};

// What tells the devices of one log apart.
std::string key_of(const Device& device);

class SampledLog {
 public:
  // Throws Error if the table has none of the fields.
  SampledLog(const Table& table, std::span<const Field> fields);

  // Learns the decimal mark from a row, before any row is read. True once it is known.
  bool observe(const Row& row);
  // Counts the row, or rejects it and returns false. The device is added to the run on its first good row.
  bool add(const Row& row, const Device& device, SignalScope scope = SignalScope::device);
  void reject(const Row& row, std::string_view reason) { tally_.reject(row, reason); }

  // `times` has one entry for each row that was added, or none. Throws Error.
  void finish(Run& run, Clock clock, const std::vector<Nanoseconds>& times = {});

 private:
  struct Column {
    std::size_t index;
    Field field;
  };
  struct Entity {
    Device device;
    SignalScope scope;
    std::vector<std::size_t> rows;
    std::vector<std::vector<std::optional<double>>> values;  // for each column and row
  };

  std::optional<double> value_of(std::string_view cell, Unit unit) const;

  std::vector<Column> columns_;
  std::vector<Entity> entities_;
  std::map<std::string, std::size_t> entity_index_;
  NumberFormat numbers_;
  RowTally tally_;
  std::size_t rows_ = 0;
};

}  // namespace tcwatch::counters
