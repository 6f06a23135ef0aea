/* Cases that only choose a value. The switch's table says which ran. */
#include <cstdio>
#include <initializer_list>

volatile int sink;
enum class Key {
	none = 10,
	up,
	down,
	left,
	right,
	enter,
	escape = enter + 2
};

template <typename Value> struct Keyboard {
	const char *message = nullptr;

	__attribute__((noinline)) Value press(Key key)
	{
		switch (key) {
		case Key::up:
			message = "up"; /* =2 */
			return 4;	/* =2 */
		case Key::down:
			message = "down"; /* =0 */
			return 9;	  /* =0 */
		case Key::left:
			sink = 1; /* =0 */
			return 2;
		case Key::right:
			return 7; /* =1 */
		case Key::enter:
			std::puts("enter"); /* =0 */
			return 5;	    /* =0 */
		case Key::escape:
			message = "escape"; /* =0 */
			return 1;	    /* =0 */
		default:
			return 0;
		}
	}
};

int main(int argc, char **)
{
	Keyboard<int> keyboard;
	for (int key : { 10, 10, 13 })
		sink = keyboard.press(Key(key + argc));
	return !keyboard.message;
}
