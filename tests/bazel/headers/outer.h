#pragma once
#include "headers/inner.h"
