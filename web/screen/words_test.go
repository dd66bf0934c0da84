package screen

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"
)

func TestEveryWordIsInBothLanguages(t *testing.T) {
	t.Parallel()
	isChinese := func(text string) bool {
		return strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.Han, r) })
	}
	for key, english := range words()[0] {
		chinese := words()[1][key]
		if key == "otherLanguage" {
			english, chinese = chinese, english
		}
		if english == "" || isChinese(english) || !isChinese(chinese) || strings.Count(english, "{}") != strings.Count(chinese, "{}") {
			t.Errorf("%s is %q in English and %q in Chinese", key, english, chinese)
		}
	}
}

var (
	wordInPage = regexp.MustCompile(`\.T\.(\w+)`)
	// The first argument of say, the table of buttons, and the mistakes of the pairing form.
	wordsInCode = regexp.MustCompile(`say\((?:[^(),?]*\?)?([^(),]*)|NEXT_LABEL = (.*)|(?:askForCode|pairDevice)\(.*, ("\w+")\)`)
	quoted      = regexp.MustCompile(`"(\w+)"`)
)

func TestTheWordsAreThoseThatThePagesUse(t *testing.T) {
	t.Parallel()
	used := map[string]bool{string(Kitchen): true, string(Board): true, "pickup": true, "dine_in": true, "delivery": true}
	for _, name := range append(must(filepath.Glob("assets/*.js")), "pages.html", "pages.go", "routes.go") {
		source := string(must(os.ReadFile(name)))
		keys := wordInPage.FindAllStringSubmatch(source, -1)
		for _, match := range wordsInCode.FindAllStringSubmatch(source, -1) {
			keys = append(keys, quoted.FindAllStringSubmatch(strings.Join(match[1:], ""), -1)...)
		}
		for _, key := range keys {
			used[key[1]] = true
		}
	}
	for key := range used {
		if words()[0][key] == "" {
			t.Errorf("%s is missing from words.yaml", key)
		}
	}
	for key := range words()[0] {
		if !used[key] {
			t.Errorf("%s is never used", key)
		}
	}
}
