package config

import "strings"

// suggest offers the known name that was probably meant, or returns "".
// A name's parts are joined by separator.
func suggest(name string, known []string, separator string) string {
	const mostTypos, longestName = 3, 100
	if len(name) > longestName {
		return ""
	}
	name = strings.ToLower(name)
	lastPart := name[strings.LastIndex(name, separator)+1:]
	best, fewest := "", min(mostTypos, len(lastPart)/2)+1
	var misplaced []string
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		if typos := editDistance(name, lower); typos < fewest {
			best, fewest = candidate, typos
		}
		if strings.HasSuffix(separator+lower, separator+lastPart) {
			misplaced = append(misplaced, candidate)
		}
	}
	if best == "" {
		best = strings.Join(misplaced, " or ")
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
