package words

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"orderhub/order"
)

const quoted = `("(?:[^"\\]|\\.)*")`

var (
	templatePhrase = regexp.MustCompile(`[{( ]T ` + quoted + `|[{( ]N (?:\S+|\(len \.\)) ` + quoted + ` ` + quoted)
	verb           = regexp.MustCompile(`%(?:\[\d\])?([a-z])`)
)

func read(t *testing.T, pattern string) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	files := map[string]string{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(path, "_test.go") {
			files[path] = string(content)
		}
	}
	return files
}

// phraseExpressions returns what a node gives to T or N, or keeps in a map of phrases. The settings' warnings are shown too.
func phraseExpressions(node ast.Node) (found []ast.Expr) {
	name := func(e ast.Expr) string {
		if selector, ok := e.(*ast.SelectorExpr); ok {
			e = selector.Sel
		}
		return fmt.Sprint(e)
	}
	switch n := node.(type) {
	case *ast.CallExpr:
		switch name(n.Fun) {
		case "T":
			return n.Args[:1]
		case "N":
			return n.Args[2:3]
		case "warn":
			return n.Args[1:]
		}
	case *ast.CompositeLit:
		if m, ok := n.Type.(*ast.MapType); ok && name(m.Value) == "Phrase" {
			for _, element := range n.Elts {
				found = append(found, element.(*ast.KeyValueExpr).Value)
			}
		}
	}
	return found
}

func phrasesInUse(t *testing.T) map[Phrase]bool {
	used := map[Phrase]bool{}
	use := func(literal string) {
		if phrase, err := strconv.Unquote(literal); err == nil {
			used[Phrase(phrase)] = true
		}
	}
	for _, pattern := range []string{"*.go", "../*.go", "../../../internal/config/print.go"} {
		for path, source := range read(t, pattern) {
			file, err := parser.ParseFile(token.NewFileSet(), path, source, 0)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				for _, e := range phraseExpressions(node) {
					if literal, ok := e.(*ast.BasicLit); ok {
						use(literal.Value)
					}
				}
			}
		}
	}
	for _, source := range read(t, "../templates/*.html") {
		for _, match := range templatePhrase.FindAllStringSubmatch(source, -1) {
			use(match[1] + match[3])
		}
	}
	return used
}

func TestEveryPhraseHasItsChineseAndNoneIsLeftOver(t *testing.T) {
	t.Parallel()
	used := phrasesInUse(t)
	for phrase := range used {
		translated := chinese()[phrase]
		if translated == "" {
			t.Errorf("zh.yaml lacks %q", phrase)
			continue
		}
		var values []any
		for i, match := range verb.FindAllStringSubmatch(string(phrase), -1) {
			values = append(values, map[string]any{"d": 7001 + i, "s": fmt.Sprint(7001 + i)}[match[1]])
		}
		filled := fmt.Sprintf(string(translated), values...)
		for _, value := range values {
			if !strings.Contains(filled, fmt.Sprint(value)) || strings.Contains(filled, "%!") {
				t.Errorf("%q does not take the values of %q: %s", translated, phrase, filled)
			}
		}
	}
	for phrase := range chinese() {
		if !used[phrase] {
			t.Errorf("zh.yaml has %q, which nothing says", phrase)
		}
	}
}

func TestNoTemplateHasWordsOfItsOwn(t *testing.T) {
	t.Parallel()
	actions, tags := regexp.MustCompile(`(?s)\{\{.*?\}\}`), regexp.MustCompile(`(?s)<.*?>|Orderhub|English`)
	spoken, word := regexp.MustCompile(` (?:aria-label|placeholder|title|alt|data-label)="[^"]*"`), regexp.MustCompile(`="[^"]+"`)
	for path, source := range read(t, "../templates/*.html") {
		source = actions.ReplaceAllString(source, "")
		for _, text := range regexp.MustCompile(`[A-Za-z]+`).FindAllString(tags.ReplaceAllString(source, ""), -1) {
			t.Errorf("%s says %q without T", path, text)
		}
		for _, attribute := range spoken.FindAllString(source, -1) {
			if word.MatchString(attribute) {
				t.Errorf("%s has%s without T", path, attribute)
			}
		}
	}
}

func TestWording(t *testing.T) {
	t.Parallel()
	yuan, yen := order.Currency{Code: "CNY", Digits: 2}, order.Currency{Code: "JPY"}
	shanghai := time.FixedZone("", 8*3600)
	for _, c := range [][2]string{
		{string(Choose("fr-CH, zh-TW;q=0.9, en;q=0.8")), "zh"},
		{string(Choose("en-GB,zh;q=0.5")), "en"},
		{string(Choose(";;;")), "en"},
		{English.Span(59 * time.Second), "59 s"},
		{English.Span(190 * time.Second), "3 min 10 s"},
		{Chinese.Span(90 * time.Minute), "1 小时 30 分"},
		{English.Span(-time.Hour), "0 s"},
		{English.N(1, "%d refund", "%d refunds"), "1 refund"},
		{Chinese.N(1, "%d refund", "%d refunds"), "1 笔退款"},
		{English.Money(yuan, 123456_78), "¥123,456.78"},
		{Chinese.Money(yuan, -5_00), "-¥5.00"},
		{English.Money(yen, 1200), "¥1,200"},
		{Chinese.Clock(time.Date(2020, 1, 31, 17, 5, 0, 0, time.UTC), shanghai), "2020年2月1日 01:05"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
