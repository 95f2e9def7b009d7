#include "warns.h"
