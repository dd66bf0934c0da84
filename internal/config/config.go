// Package config reads and checks the hub's settings.
package config

import (
	"fmt"
	"log/slog"
	"time"
)

// Config is every setting of a hub. After Load, its paths are absolute.
// A value tagged secret is never printed, nor quoted in an error.
type Config struct {
	Listen     string   `yaml:"listen"`
	PublicURL  string   `yaml:"public_url"`
	TLS        TLS      `yaml:"tls"`
	DataDir    string   `yaml:"data_dir"`
	Currency   string   `yaml:"currency"`
	Timezone   string   `yaml:"timezone"`
	Language   string   `yaml:"language"`
	AdminToken string   `yaml:"admin_token" secret:"true"`
	Log        Log      `yaml:"log"`
	Orders     Orders   `yaml:"orders"`
	Delivery   Delivery `yaml:"delivery"`
	Alerts     Alerts   `yaml:"alerts"`
	Intake     Intake   `yaml:"intake"`
	Backup     Backup   `yaml:"backup"`
}

// TLS names the certificate for HTTP and for the queue entrance.
type TLS struct {
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
}

// Log sets how much is logged, and as what.
type Log struct {
	Level  slog.Level `yaml:"level"`
	Format string     `yaml:"format"`
}

// Orders holds the deadlines of an order's life.
type Orders struct {
	PayWithin     time.Duration `yaml:"pay_within"`
	AcceptWithin  time.Duration `yaml:"accept_within"`
	DeliverWithin time.Duration `yaml:"deliver_within"`
	CompleteAfter time.Duration `yaml:"complete_after"`
	HoldFor       time.Duration `yaml:"hold_for"`
	StartupGrace  time.Duration `yaml:"startup_grace"`
	DayStarts     TimeOfDay     `yaml:"day_starts"`
}

// TimeOfDay is a reading of a wall clock, such as 04:00.
type TimeOfDay struct{ Hour, Minute int }

func (t TimeOfDay) String() string { return fmt.Sprintf("%02d:%02d", t.Hour, t.Minute) }

// Delivery governs events on their way to stores and apps.
type Delivery struct {
	Timeout      time.Duration   `yaml:"timeout"`
	Backoff      []time.Duration `yaml:"backoff"`
	MaxDeliver   int             `yaml:"max_deliver"`
	MaxAge       time.Duration   `yaml:"max_age"`
	OfflineAfter time.Duration   `yaml:"offline_after"`
}

// Alerts says when and how people are told.
type Alerts struct {
	GroupWait    time.Duration `yaml:"group_wait"`
	Backlog      int           `yaml:"backlog"`
	HeartbeatURL string        `yaml:"heartbeat_url" secret:"true"`
	Email        Email         `yaml:"email"`
	DingTalk     DingTalk      `yaml:"dingtalk"`
}

// Email is the SMTP channel. It is off while Host is empty.
type Email struct {
	Host     string   `yaml:"host"`
	Port     int      `yaml:"port"`
	TLS      string   `yaml:"tls"`
	Username string   `yaml:"username"`
	Password string   `yaml:"password" secret:"true"`
	From     string   `yaml:"from"`
	To       []string `yaml:"to"`
}

// DingTalk is the group robot channel. It is off while URL is empty.
type DingTalk struct {
	URL       string   `yaml:"url" secret:"true"`
	Secret    string   `yaml:"secret" secret:"true"`
	Keyword   string   `yaml:"keyword"`
	AtMobiles []string `yaml:"at_mobiles"`
}

// Intake opens the queue entrance, on the embedded server or on a cluster.
type Intake struct {
	Listen          string `yaml:"listen"`
	URL             string `yaml:"url" secret:"true"`
	CredentialsFile string `yaml:"credentials_file"`
	Replicas        int    `yaml:"replicas"`
}

// Backup schedules copies of the database. There are none while Every is zero.
type Backup struct {
	Dir   string        `yaml:"dir"`
	Every time.Duration `yaml:"every"`
	Keep  int           `yaml:"keep"`
}

// Default returns the settings of a hub that has no config file.
func Default() Config {
	return Config{
		Listen:   "127.0.0.1:8080",
		DataDir:  "data",
		Currency: "CNY",
		Timezone: "Asia/Shanghai",
		Language: "en",
		Log:      Log{Level: slog.LevelInfo, Format: "text"},
		Orders: Orders{
			PayWithin:     15 * time.Minute,
			AcceptWithin:  3 * time.Minute,
			DeliverWithin: 15 * time.Minute,
			CompleteAfter: 6 * time.Hour,
			HoldFor:       5 * time.Minute,
			StartupGrace:  time.Minute,
			DayStarts:     TimeOfDay{Hour: 4},
		},
		Delivery: Delivery{
			Timeout:      5 * time.Second,
			Backoff:      []time.Duration{time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second, 15 * time.Second},
			MaxAge:       24 * time.Hour,
			OfflineAfter: 2 * time.Minute,
		},
		Alerts: Alerts{
			GroupWait: 5 * time.Second,
			Backlog:   200,
			Email:     Email{Port: 465, TLS: "implicit"},
		},
		Intake: Intake{Replicas: 3},
		Backup: Backup{Dir: "backups", Every: 24 * time.Hour, Keep: 3},
	}
}
