/* How a call is translated to PyTorch. */
#ifndef API_FRAMEWORKS_PYTORCH_PORT_H
#define API_FRAMEWORKS_PYTORCH_PORT_H

#include "api/frameworks/translation.h"

extern const framework pytorch_framework;

/* For MindSpore too, which has copies of these functions. */
void pytorch_adapt_lp_pool(translation *t);
bool pytorch_spell_lp_pool(translation *t, const sp_op *op);
bool pytorch_spell_adaptive_pool(translation *t);
bool pytorch_spell_unpool(translation *t);

#endif
