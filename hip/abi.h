/* Kernel parameters, shared with Rust: src/kernels/abi.rs is generated from this file.
 * Strides are in bytes. Padding is explicit so that every byte is initialized. */
#pragma once

#include "abi/causal.h"
#include "abi/cholesky.h"
#include "abi/copy.h"
#include "abi/host.h"
#include "abi/indices.h"
#include "abi/mask.h"
#include "abi/matmul.h"
#include "abi/probe.h"
#include "abi/solve.h"
#include "abi/thin.h"
