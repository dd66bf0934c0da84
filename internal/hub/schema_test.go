package hub_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"orderhub/internal/hub"
)

func TestNoVersionOfTheSchemaChanges(t *testing.T) {
	t.Parallel()
	want := []string{"5a4280205cbd0011"}
	var got []string
	for _, script := range hub.Migrations {
		words := strings.Join(strings.Fields(script), " ") // a checkout may change the line ends
		got = append(got, fmt.Sprintf("%.8x", sha256.Sum256([]byte(words))))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the checksums are %q, not %q. Stored data would not follow an edit to a released version: add a version instead", got, want)
	}
}
