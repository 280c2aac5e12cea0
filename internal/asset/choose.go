package asset

// Choosing returns a decoder like d for a format that is shared by several kinds of file. It
// leaves each file to the decoder that choose returns, which must make the same type.
func (d *Decoder) Choosing(format string, choose func(*File) (*Decoder, error)) Decoder {
	chooser := *d
	chooser.formats = []string{format}
	chooser.decode = func(file *File) (any, error) {
		chosen, err := choose(file)
		if err != nil {
			return nil, err
		}
		return chosen.decode(file)
	}
	return chooser
}
