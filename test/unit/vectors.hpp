#pragma once

// The files of test/vectors, whose values come from other implementations.

#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace snowflake {

using VectorRow = std::map<std::string, std::string>;

// Each row's cells by the name of their column.
inline std::vector<VectorRow> read_vectors(const std::string& name) {
  std::ifstream file("test/vectors/" + name);
  std::string header;
  std::getline(file, header);
  std::vector<VectorRow> rows;
  for (std::string line; std::getline(file, line);) {
    std::istringstream columns(header);
    std::istringstream cells(line);
    VectorRow& row = rows.emplace_back();
    for (std::string column; std::getline(columns, column, '\t');) {
      std::getline(cells, row[column], '\t');
    }
  }
  EXPECT_FALSE(rows.empty()) << "could not read " << name;
  return rows;
}

}  // namespace snowflake
