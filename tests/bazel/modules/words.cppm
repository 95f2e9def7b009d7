module;
#include <string>
export module words;
export import :letters;

export std::size_t length() { return std::string(letters, 'a').size(); }
