<?xml version="1.0" encoding="utf-8"?>
<labels xmlns="http://mulan.sourceforge.net/labels">
<label name="outdoor"></label>
<label name="people"></label>
<label name="city"></label>
<label name="sunset"></label>
<label name="snow"></label>
<label name="wildlife"></label>
</labels>
