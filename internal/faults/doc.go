// Package faults holds the tests that break things under the real program: the
// seeded fault run with its checker, and the full disks, damaged files and
// overload that a hub must come through. docs/reliability.md describes them.
package faults
