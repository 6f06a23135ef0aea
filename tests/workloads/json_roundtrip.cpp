// Build, dump and parse JSON, with exceptions on bad input: json SCALE.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

using nlohmann::json;

static std::uint32_t round_trip(int r, std::uint32_t sum)
{
	json doc = json::array();
	for (int i = 0; i < 200; i++)
		doc.push_back({ { "id", i + r },
				{ "name", "caf\u00e9\t" + std::to_string(i) },
				{ "tags", { i / 7.0, i % 2 == 0, nullptr } } });
	const std::string text = doc.dump(r % 2 ? 2 : -1);
	for (unsigned char c : json::parse(text).dump())
		sum = sum * 31 + c;
	for (int i = 0; i < 10; i++) {
		try {
			if (i % 2)
				sum += json::parse(text.substr(0, 20 * i)).size();
			else
				sum += doc.at(i).at(i % 4 ? "name" : "missing").get<int>();
		} catch (const json::exception &e) {
			sum = sum * 31 + e.id;
		}
	}
	return sum;
}

int main(int argc, char **argv)
{
	std::uint32_t sum = 0;
	for (int r = argc > 1 ? std::atoi(argv[1]) : 1; r > 0; r--)
		sum = round_trip(r, sum);
	std::printf("checksum %u\n", sum);
}
