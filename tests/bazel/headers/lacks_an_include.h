std::string text();
