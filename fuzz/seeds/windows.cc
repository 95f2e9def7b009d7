// A little of each thing that an object for Windows can hold.
struct Guard { ~Guard(); };
__declspec(dllimport) void act(int (*)());
__attribute__((weak)) int hook() { return 1; }
extern int automatic;
template <int N> int twin() {
  try { Guard guard; act(hook); } catch (int) { return automatic; } catch (...) {}
  return 0;
}
__declspec(dllexport) int (*table[])() = {twin<0>, twin<1>};
