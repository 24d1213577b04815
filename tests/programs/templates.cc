// Long names that differ in one template argument, and library code that is inlined.
#include <map>
#include <string>
#include <vector>

namespace application::storage
{
template <class Key, class Value> struct Table {
	std::map<Key, Value> rows;

	__attribute__((noipa)) Value &lookup(const Key &key)
	{
		return rows[key];
	}
};
} // namespace application::storage

__attribute__((noipa)) size_t total_size(const std::vector<std::string> &words)
{
	size_t total = 0;

	for (size_t i = 0; i < words.size(); i++)
		total += words[i].size() + (words[i].back() == 's'); // the library's code is here
	return total;
}

int main()
{
	application::storage::Table<std::string, int> counts;
	application::storage::Table<std::string, double> weights;

	for (int i = 0; i < 100; i++) {
		counts.lookup(std::to_string(i % 7))++;
		weights.lookup(std::to_string(i % 5))++;
		weights.lookup("all")++;
	}
	return total_size(std::vector<std::string>(1000, "words")) != 6000;
}
