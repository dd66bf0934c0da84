package config

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

const hidden = "(hidden)"

// redacted returns a copy of c that is safe to show.
func (c Config) redacted() Config {
	servers, ok := clusterURLs(c.Intake.URL)
	for _, s := range settings(&c) {
		if s.secret && !s.field.IsZero() {
			s.field.SetString(hidden)
		}
	}
	// Which servers the hub would use is worth seeing; only the logins are secret.
	if ok {
		shown := make([]string, len(servers))
		for i, u := range servers {
			login := ""
			if u.User != nil {
				login = hidden + "@"
			}
			shown[i] = u.Scheme + "://" + login + u.Host
		}
		c.Intake.URL = strings.Join(shown, ",")
	}
	return c
}

// Print writes every setting as YAML, with secrets hidden.
func (c Config) Print(w io.Writer) error {
	c = c.redacted()
	root := &yaml.Node{Kind: yaml.MappingNode}
	for _, s := range settings(&c) {
		section, names := root, strings.Split(s.key, ".")
		for _, name := range names[:len(names)-1] {
			// A section's settings are declared together, so it can only be the last one added.
			if n := len(section.Content); n == 0 || section.Content[n-2].Value != name {
				addPair(section, name, &yaml.Node{Kind: yaml.MappingNode})
			}
			section = section.Content[len(section.Content)-1]
		}
		addPair(section, names[len(names)-1], valueNode(s.field))
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return fmt.Errorf("print the settings: %w", err)
	}
	return encoder.Close()
}

func addPair(section *yaml.Node, name string, value *yaml.Node) {
	section.Content = append(section.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: name}, value)
}

func valueNode(field reflect.Value) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch field.Kind() {
	case reflect.Slice:
		node.Kind, node.Style = yaml.SequenceNode, yaml.FlowStyle
		for _, item := range field.Seq2() {
			node.Content = append(node.Content, valueNode(item))
		}
	case reflect.String:
		node.SetString(field.String())
	default:
		node.Value = format(field)
	}
	return node
}

// Warnings lists the settings that are valid but likely to be regretted.
func (c Config) Warnings() []string {
	var warnings []string
	warn := func(when bool, text string) {
		if when {
			warnings = append(warnings, text)
		}
	}
	email := c.Alerts.Email
	warn(email.Host == "" && c.Alerts.DingTalk.URL == "",
		"no alert channel is set, so nobody is told of a fault: set alerts.email or alerts.dingtalk")
	warn(c.Alerts.HeartbeatURL == "",
		"alerts.heartbeat_url is not set, so nobody is told if the hub itself stops")
	if email.Host != "" {
		warn(email.Port == 465 && email.TLS != "implicit", "alerts.email: port 465 usually needs tls: implicit")
		warn((email.Port == 587 || email.Port == 25) && email.TLS == "implicit",
			fmt.Sprintf("alerts.email: port %d usually needs tls: starttls", email.Port))
		warn(email.TLS == "none" && email.Password != "" && !isLoopback(email.Host),
			"alerts.email: with tls: none, the password crosses the network unencrypted")
	}
	if c.TLS.CertFile == "" {
		public, err := url.Parse(c.PublicURL)
		behindProxy := err == nil && public.Scheme == "https"
		warn(isExposed(c.Listen) && !behindProxy,
			"listen is open to the network without TLS: set tls, or put an HTTPS proxy in front and name it in public_url")
		warn(isExposed(c.Intake.Listen),
			"intake.listen is open to the network without TLS, so apps' tokens cross it unencrypted: set tls")
	}
	warn(c.Backup.Every == 0, "backup.every is 0s, so the hub makes no backups")
	return warnings
}

func isExposed(listen string) bool {
	host, _, err := net.SplitHostPort(listen)
	return err == nil && !isLoopback(host)
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}
