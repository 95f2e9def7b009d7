export module words:letters;

export int letters = LETTERS;
