#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace tcwatch {

// A stable sort for elements that are large, or whose keys are costly: each key is made once, and each
// element moves once.
template <class Element>
void sort_by_key(std::vector<Element>& elements, auto key_of) {
  std::vector<std::pair<decltype(key_of(elements.front())), std::size_t>> order;
  order.reserve(elements.size());
  for (const Element& element : elements) order.emplace_back(key_of(element), order.size());
  std::sort(order.begin(), order.end());
  for (std::size_t start = 0; start < order.size(); ++start) {
    if (order[start].second == start) continue;
    Element first = std::move(elements[start]);
    std::size_t place = start;
    while (order[place].second != start) {
      const std::size_t from = std::exchange(order[place].second, place);
      elements[std::exchange(place, from)] = std::move(elements[from]);
    }
    order[place].second = place;
    elements[place] = std::move(first);
  }
}

}  // namespace tcwatch
