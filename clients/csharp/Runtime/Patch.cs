using System.IO;

namespace Matchbus
{
    /// <summary>A binary message of view sync, applied. docs/protocols/patches.md has the format.</summary>
    public sealed class Patch
    {
        const int MaxDepth = 7;
        const int MaxTextBytes = (2 << 20) + 64;
        static readonly uint[] CrcTable = MakeCrcTable();

        readonly byte[] message;
        int position;

        /// <exception cref="InvalidDataException">It is damaged, or was made for another text.</exception>
        public Patch(byte[] old, byte[] message)
        {
            this.message = message;
            Acked = Varint();
            Time = Varint();
            uint checksum = 0;
            for (var count = 0; count < 4; count++) checksum = checksum << 8 | Byte();
            Text = Edited(old);
            ChangeDigits();
            Require(position == message.Length && Crc32(Text) == checksum);
        }

        public long Acked { get; }
        public long Time { get; }

        /// <summary>The new view, as UTF-8 JSON.</summary>
        public byte[] Text { get; }

        byte[] Edited(byte[] old)
        {
            var count = Varint();
            if (count == 0) return (byte[])old.Clone();
            var text = new MemoryStream();
            for (; count > 0; count--)
            {
                var head = Varint();
                var length = head >> 1;
                var copies = (head & 1) == 1;
                var source = copies ? old : message;
                var start = copies ? Varint() : position;
                Require(start + length <= source.Length && text.Length + length <= MaxTextBytes);
                text.Write(source, (int)start, (int)length);
                if (!copies) position += (int)length;
            }
            return text.ToArray();
        }

        void ChangeDigits()
        {
            var text = Text;
            var digits = 0;
            foreach (var each in text)
                if (IsDigit(each)) digits++;
            var depth = Varint();
            Require(depth <= MaxDepth);
            var changes = Unmasked((digits + 1) / 2, depth);
            for (int at = 0, digit = 0; at < text.Length; at++)
            {
                if (!IsDigit(text[at])) continue;
                var pair = changes[digit >> 1];
                text[at] ^= (byte)(digit++ % 2 == 0 ? pair >> 4 : pair & 15);
            }
        }

        byte[] Unmasked(int size, long depth)
        {
            var mask = depth > 0 ? Unmasked((size + 7) / 8, depth - 1) : null;
            var data = new byte[size];
            for (var index = 0; index < size; index++)
                if (mask == null || IsSet(mask, index)) data[index] = Byte();
            return data;
        }

        long Varint()
        {
            long number = 0;
            for (var shift = 0; ; shift += 7)
            {
                Require(shift < 56);
                var next = Byte();
                number |= (long)(next & 0x7f) << shift;
                if (next < 0x80) return number;
            }
        }

        byte Byte()
        {
            Require(position < message.Length);
            return message[position++];
        }

        static bool IsDigit(byte value) => value >= '0' && value <= '9';

        static bool IsSet(byte[] mask, int bit) => (mask[bit >> 3] & 128 >> (bit & 7)) != 0;

        static void Require(bool sound)
        {
            if (!sound) throw new InvalidDataException("The patch is damaged, or was made for another view.");
        }

        static uint Crc32(byte[] data)
        {
            var table = CrcTable;
            var crc = uint.MaxValue;
            foreach (var each in data) crc = table[(crc ^ each) & 255] ^ crc >> 8;
            return ~crc;
        }

        static uint[] MakeCrcTable()
        {
            var table = new uint[256];
            for (uint index = 0; index < 256; index++)
            {
                var crc = index;
                for (var bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1) * 0xedb88320;
                table[index] = crc;
            }
            return table;
        }
    }
}
