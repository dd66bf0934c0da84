package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Load returns the defaults, overlaid by the file at path ("" for none) and
// then by the environment. Its error has a line for each fault, which names
// the key and the line or variable that gave the value.
func Load(path string) (Config, error) { return load(path, os.Environ()) }

func load(path string, environ []string) (Config, error) {
	c := Default()
	l := newLoader(path, &c)
	if path != "" {
		l.readFile()
	}
	l.readEnvironment(environ)
	// Rules that span keys would only mislead while some of the values are unread.
	if len(l.faults) == 0 {
		c.normalize()
		l.resolvePaths(&c)
		l.validate(c)
	}
	if len(l.faults) > 0 {
		return Config{}, errors.Join(l.faults...)
	}
	return c, nil
}

type loader struct {
	path     string
	settings []setting
	origins  map[string]string // by key: the line or variable that set it last
	faults   []error
}

func newLoader(path string, c *Config) *loader {
	return &loader{path: path, settings: settings(c), origins: map[string]string{}}
}

// fault records what is wrong with key, at the place where it was set.
func (l *loader) fault(key, problem string) { l.faultAt(l.origins[key], key, problem) }

func (l *loader) faultAt(origin, key, problem string) {
	parts := slices.DeleteFunc([]string{origin, key, problem}, func(s string) bool { return s == "" })
	l.faults = append(l.faults, errors.New(strings.Join(parts, ": ")))
}

// foreignVariable matches the names under our prefix that are not settings:
// those of other commands, and those that Kubernetes and Docker links inject
// for any service whose name starts with "orderhub".
var foreignVariable = regexp.MustCompile(`^` + envPrefix +
	`(CONFIG=|NAME=|(AGENT|TEST|ENV|SERVICE)_|PORT|\w+_SERVICE_(HOST|PORT)|\w+_PORT(_\d+_(TCP|UDP|SCTP)|=(tcp|udp|sctp)://))`)

func (l *loader) readEnvironment(environ []string) {
	names := make([]string, len(l.settings))
	for i, s := range l.settings {
		names[i] = envName(s.key)
	}
	for _, entry := range environ {
		name, text, _ := strings.Cut(entry, "=")
		if i := slices.Index(names, name); i >= 0 {
			s := l.settings[i]
			l.origins[s.key] = name
			if err := s.set(text); err != nil {
				l.fault(s.key, err.Error())
			}
		} else if strings.HasPrefix(name, envPrefix) && !foreignVariable.MatchString(entry) {
			l.faultAt(name, "", "unknown variable"+suggest(name, names, "_"))
		}
	}
}

// normalize settles the spellings that can mean only one thing.
func (c *Config) normalize() {
	c.Currency = strings.ToUpper(c.Currency)
	c.Language = strings.ToLower(c.Language)
	c.Log.Format = strings.ToLower(c.Log.Format)
	c.Alerts.Email.TLS = strings.ToLower(c.Alerts.Email.TLS)
	c.PublicURL = strings.TrimRight(c.PublicURL, "/")
}

func (l *loader) resolvePaths(c *Config) {
	base, err := filepath.Abs(filepath.Dir(l.path))
	if err != nil {
		l.faults = append(l.faults, fmt.Errorf("find the working directory: %w", err))
		return
	}
	resolve := func(key string, path *string, base string) {
		switch {
		case *path == "":
		case strings.HasPrefix(*path, "~"):
			l.fault(key, "~ is not expanded; write the full path")
		case filepath.IsAbs(*path):
			*path = filepath.Clean(*path)
		default:
			*path = filepath.Join(base, *path)
		}
	}
	resolve("data_dir", &c.DataDir, base)
	resolve("tls.cert_file", &c.TLS.CertFile, base)
	resolve("tls.key_file", &c.TLS.KeyFile, base)
	resolve("intake.credentials_file", &c.Intake.CredentialsFile, base)
	resolve("backup.dir", &c.Backup.Dir, c.DataDir)
}
