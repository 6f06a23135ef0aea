/* Every statement, decision and function here runs. What the compiler adds does not. */
#include <coroutine>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

volatile int sink, one = 1;
static std::string greeting = "hello";

struct Shape {
	virtual ~Shape()
	{
		sink = 1; /* =1 */
	}
	virtual int area() const = 0;
};

struct Named {
	virtual const char *name() const = 0;
	std::string label;
};

struct Square : Shape, Named {
	explicit Square(int length) /* =1 */
	    : side(length)
	{
		sink = 2; /* =1 */
	}
	~Square() override
	{
		sink = 3; /* =1 */
	}
	int area() const override
	{
		return side * side; /* =1 */
	}
	const char *name() const override
	{
		return "square"; /* =1 */
	}
	int side;
};

static int ticket()
{
	static std::vector<int> tickets(3); /* =2 */
	return ++tickets[0];		    /* =2 */
}

struct Counter {
	struct promise_type {
		Counter get_return_object()
		{
			return { std::coroutine_handle<promise_type>::from_promise(*this) };
		}
		std::suspend_always initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		std::suspend_always yield_value(int value)
		{
			sink = value;
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception() // GCOVR_EXCL_FUNCTION
		{
		}
	};
	std::coroutine_handle<promise_type> handle;
};

static Counter count_to(int last) /* =1 */
{
	sink = last;			 /* =1 */
	for (int i = 0; i < last; i++) { /* =4 arms 3 1 */
		sink = i;		 /* =3 */
		co_yield i;		 /* =3 */
		std::cout << i;		 /* =3 */
	}
	std::cout << "done"; /* =1 */
}

struct Full {
};

__attribute__((noinline)) static void take(int kind)
{
	std::string local(20, 'x');
	if (kind == 1)				 /* =3 arms 1 2 */
		throw Full();			 /* =1 */
	if (kind == 2)				 /* =2 arms 1 1 */
		throw std::runtime_error(local); /* =1 */
	std::cout << local;			 /* =1 */
}

static void take_all()
{
	for (int kind = 0; kind < 3 * one; kind++) {
		try {
			take(kind);			/* =3 */
			sink = 5;			/* =1 */
		} catch (const Full &) {		/* =1 */
			std::cout << "full";		/* =1 */
		} catch (const std::exception &error) { /* =1 */
			std::cout << error.what();	/* =1 */
		}
	}
}

int main()
{
	Square square(one);
	const Shape *volatile shape = &square;
	const Named *volatile named = &square;
	std::cout << shape->area() << named->name() << greeting;
	ticket();
	ticket();
	Counter counter = count_to(3 * one);
	while (!counter.handle.done()) /* =5 arms 4 1 */
		counter.handle.resume();
	counter.handle.destroy();
	take_all();
	int (*volatile twice)(int) = [](int value) {
		return 2 * value; /* =1 */
	};
	return twice(0);
}
