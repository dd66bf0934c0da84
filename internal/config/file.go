package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const quoteHint = "put a value that starts with a sign such as * & ! in quotes"

// lookalike matches the colons and spaces that a Chinese keyboard or a web page
// leaves around a key. YAML reads them as text, and then blames another line.
var lookalike = regexp.MustCompile(`(?m)^ *([\w.]+：|([\w.]+:)?[\x{A0}\x{3000}]+[^\s\x{A0}\x{3000}])`)

func (l *loader) readFile() {
	data, err := os.ReadFile(l.path)
	if err != nil {
		l.faults = append(l.faults, fmt.Errorf("read the config file: %w", err))
		return
	}
	if at := lookalike.FindIndex(data); at != nil {
		line := 1 + bytes.Count(data[:at[0]], []byte("\n"))
		l.faultAt(l.line(line), "", "has a full-width colon, or a full-width or no-break space; retype it with plain ones")
		return
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			if !errors.Is(err, io.EOF) {
				l.faultAt(l.path, "", explainSyntax(err))
			}
			return
		}
		// Every document counts, so that nothing after a "---" is passed over.
		l.readSection("", document.Content[0])
	}
}

func explainSyntax(err error) string {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case strings.Contains(problem, "unknown anchor"):
		// The library's message quotes the value, which is most likely a password.
		return "a value starts with * but names no anchor; " + quoteHint
	case strings.Contains(problem, "UTF-8"):
		return problem + "; save the file as UTF-8"
	case strings.Contains(problem, "cannot start any token"):
		return problem + "; indent with spaces, not tabs, quote a value that starts with @ or %, and leave out any ``` lines"
	case strings.Contains(problem, "escape"), strings.Contains(problem, "hexdecimal"):
		return problem + "; put a value with backslashes in single quotes"
	}
	return problem
}

func (l *loader) line(n int) string { return fmt.Sprintf("%s: line %d", l.path, n) }

func (l *loader) readSection(section string, node *yaml.Node) {
	if isNull(node) {
		return
	}
	if node.Kind != yaml.MappingNode {
		l.faultAt(l.line(node.Line), section, `expected lines of the form "key: value", with a space after the colon`)
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, origin := strings.TrimPrefix(section+"."+pair[0].Value, "."), l.line(pair[0].Line)
		if first, repeated := l.origins[key]; repeated {
			l.faultAt(origin, key, "already given on "+strings.TrimPrefix(first, l.path+": "))
			continue
		}
		if !slices.Contains(l.keys(), key) {
			l.unknownKey(origin, key)
			continue
		}
		value := dealias(pair[1])
		l.origins[key] = origin
		if i := slices.IndexFunc(l.settings, func(s setting) bool { return s.key == key }); i < 0 {
			l.readSection(key, value)
		} else if err := l.settings[i].setNode(value); err != nil {
			l.fault(key, err.Error())
		}
	}
}

// keys lists every setting and every section.
func (l *loader) keys() []string {
	var keys []string
	for _, s := range l.settings {
		for i, r := range s.key {
			if r == '.' && !slices.Contains(keys, s.key[:i]) {
				keys = append(keys, s.key[:i])
			}
		}
		keys = append(keys, s.key)
	}
	return keys
}

func (l *loader) unknownKey(origin, key string) {
	// In {password:abc} the value is part of the key, and must not be shown.
	if i := strings.IndexAny(key, ":：="); i >= 0 {
		l.faultAt(origin, key[:i], "a key is followed by a plain colon and a space")
		return
	}
	l.faultAt(origin, key, "unknown key"+suggest(key, l.keys(), "."))
}

// setNode takes a scalar's text as written, so 007 stays a password and not a
// number.
func (s setting) setNode(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode && s.isList() {
		items := make([]string, len(node.Content))
		for i, item := range node.Content {
			var err error
			if items[i], err = scalar(dealias(item)); err != nil {
				return err
			}
		}
		return s.setList(items)
	}
	if isNull(node) {
		// A blank could mean "none" or "the default", so it passes only where those agree.
		if !s.field.IsZero() {
			return errors.New("has no value; give one, or remove the line for the default")
		}
		return nil
	}
	text, err := scalar(node)
	if err != nil {
		return err
	}
	return s.set(text)
}

func scalar(node *yaml.Node) (string, error) {
	switch {
	case node.Kind != yaml.ScalarNode:
		return "", errors.New("expected a plain value, not a list or section")
	case !strings.HasPrefix(node.ShortTag(), "!!"), node.Anchor != "" && node.Value == "":
		return "", errors.New(quoteHint)
	}
	return node.Value, nil
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" && node.Anchor == "" }

func dealias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
