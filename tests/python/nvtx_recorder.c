/* A profiler as NVTX sees one. It prints each range as "nvtx DEPTH DOMAIN: MESSAGE". */

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <string.h>

static _Thread_local int depth;

static nvtxDomainHandle_t create(const char* name) { return (nvtxDomainHandle_t)strdup(name); }

static int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  const int is_text = event->size == sizeof *event && event->messageType == NVTX_MESSAGE_TYPE_ASCII;
  printf("nvtx %d %s: %s\n", depth, (const char*)domain, is_text ? event->message.ascii : "?");
  fflush(stdout);
  return depth++;
}

static int pop(nvtxDomainHandle_t domain) { return --depth; }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const NvtxExportTableCallbacks* callbacks = export_table(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable table;
  unsigned size;
  if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size)) return 0;
  *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create;
  *table[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push;
  *table[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop;
  return 1;
}
