#pragma once

#include <cstdint>
#include <string_view>

namespace gpuwhy {

// Takes an unsigned LEB128 number from the front of `bytes`. One that is cut short gives its part.
inline uint64_t take_varint(std::string_view& bytes) {
  uint64_t number = 0;
  for (unsigned shift = 0; !bytes.empty() && shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  return number;
}

}  // namespace gpuwhy
