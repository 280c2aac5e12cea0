package document

// maxInternedBytes is the length above which a text is unlikely to repeat.
const maxInternedBytes = 64

// recentStrings holds, for each hash, the last two strings that had it. Unlike a map, it takes no
// more memory for a file in which every object has a name of its own.
type recentStrings [128][2]string

// Intern returns text as a string. Names and classes repeat thousands of times in a level, and
// nearly all the repeats share one allocation.
func (d *Document) Intern(text []byte) string {
	if len(text) <= 1 || len(text) > maxInternedBytes {
		return string(text)
	}
	if d.recent == nil {
		d.recent = new(recentStrings)
	}
	hash := uint32(len(text))
	for _, character := range text {
		hash = hash*31 + uint32(character)
	}
	pair := &d.recent[(hash*0x9E3779B1)>>25]
	if pair[0] != string(text) {
		pair[0], pair[1] = pair[1], pair[0]
	}
	if pair[0] != string(text) {
		pair[0] = string(text)
	}
	return pair[0]
}
