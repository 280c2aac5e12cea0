// Package rooms tests rooms, pools and preloads through the public API.
package rooms
