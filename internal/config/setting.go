package config

import (
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const envPrefix = "ORDERHUB_"

// A setting is one value of a Config. The struct declares each once, and the
// file, the environment and Print all reach it through here.
type setting struct {
	key    string // dotted, as in alerts.email.port
	secret bool
	field  reflect.Value
}

// settings lists c's values in the order of their declaration.
func settings(c *Config) []setting {
	return appendSettings(nil, "", reflect.ValueOf(c).Elem())
}

func appendSettings(list []setting, prefix string, section reflect.Value) []setting {
	for decl, field := range section.Fields() {
		key := prefix + decl.Tag.Get("yaml")
		if field.Kind() == reflect.Struct && field.Type() != reflect.TypeFor[TimeOfDay]() {
			list = appendSettings(list, key+".", field)
			continue
		}
		list = append(list, setting{key: key, secret: decl.Tag.Get("secret") != "", field: field})
	}
	return list
}

func envName(key string) string {
	return envPrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

func (s setting) isList() bool { return s.field.Kind() == reflect.Slice }

// set reads a value as it was written. A list is separated by commas.
func (s setting) set(text string) error {
	switch {
	case s.isList():
		return s.setList(strings.Split(text, ","))
	case s.key == "alerts.email.password":
		// Spaces may be part of a password; a line break comes from the file it was pasted from.
		return parse(s.field, strings.TrimRight(text, "\r\n"))
	}
	return parse(s.field, strings.TrimSpace(text))
}

func (s setting) setList(items []string) error {
	list := reflect.Zero(s.field.Type())
	for _, item := range items {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		value := reflect.New(s.field.Type().Elem()).Elem()
		if err := parse(value, item); err != nil {
			return err
		}
		list = reflect.Append(list, value)
	}
	s.field.Set(list)
	return nil
}

var (
	shellVariable = regexp.MustCompile(`^\$\{[A-Za-z_]\w*(:?-.*)?\}$`)
	bareNumber    = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?$`)
)

func parse(field reflect.Value, text string) error {
	if shellVariable.MatchString(text) {
		return errors.New("${...} is not expanded; write the value itself, or set this key's own " + envPrefix + " variable")
	}
	switch value := field.Addr().Interface().(type) {
	case *string:
		*value = text
	case *int:
		n, err := strconv.Atoi(text)
		if err != nil {
			return fmt.Errorf("%q is not a whole number", text)
		}
		*value = n
	case *time.Duration:
		d, err := time.ParseDuration(text)
		if err != nil && bareNumber.MatchString(text) {
			return fmt.Errorf("%[1]s needs a unit, as in %[1]ss, %[1]sm or %[1]sh", text)
		}
		if err != nil {
			return fmt.Errorf("%q is not a duration such as 90s, 15m or 1h30m (a day is 24h)", text)
		}
		*value = d
	case *TimeOfDay:
		t, err := time.Parse("15:04", text)
		if err != nil {
			return fmt.Errorf("%q is not a time of day from 00:00 to 23:59", text)
		}
		*value = TimeOfDay{Hour: t.Hour(), Minute: t.Minute()}
	case *slog.Level:
		if value.UnmarshalText([]byte(text)) != nil {
			return fmt.Errorf("%q is not one of debug, info, warn, error", text)
		}
	default:
		return fmt.Errorf("a setting cannot be of type %s", field.Type())
	}
	return nil
}

// format is the reverse of parse.
func format(field reflect.Value) string {
	switch value := field.Interface().(type) {
	case time.Duration:
		text := value.String()
		if strings.HasSuffix(text, "m0s") {
			text = strings.TrimSuffix(text, "0s")
		}
		if strings.HasSuffix(text, "h0m") {
			text = strings.TrimSuffix(text, "0m")
		}
		return text
	case slog.Level:
		return strings.ToLower(value.String())
	default:
		return fmt.Sprint(value)
	}
}
