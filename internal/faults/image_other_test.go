//go:build !linux

package faults

import (
	"errors"
	"testing"
)

type image struct{ dir string }

func mountImage(*testing.T, int64) (*image, error) {
	return nil, errors.New("mounting an image needs Linux")
}

func (*image) remount() error  { return errors.ErrUnsupported }
func (*image) cutPower() error { return errors.ErrUnsupported }
